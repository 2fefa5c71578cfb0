"""What goes into a transaction: its operations, authorizations, fee and signatures."""
