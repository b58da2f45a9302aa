"""The `drosim` command. Only this package prints or exits."""
