"""Reading a network through one Stellar RPC server."""
