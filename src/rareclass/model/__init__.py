"""The default classifier, its members, and the file that it is saved in."""
