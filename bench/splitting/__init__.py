"""Which clips each fold trains and tests on."""
