"""One module a command. Only this package joins what runs to what signs."""
