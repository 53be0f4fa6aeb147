"""What decides the output of a plugin: its code, the values that it uses, and the files that it reads."""
