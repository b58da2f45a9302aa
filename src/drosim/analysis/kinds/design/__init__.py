"""`drosim.design`: the best small sets of cells to activate or silence."""
