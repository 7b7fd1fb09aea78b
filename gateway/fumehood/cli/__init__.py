"""The command line. It is a client of the gateway, and imports the server's parts only on need."""
