"""`drosim.live`: a brain to poke, in a browser. Only the folder `page` needs the `live` extra."""
