"""One function for each command. Only this package joins what runs to what signs."""
