"""The dashboard. It reads the station's store, and changes things only through its commands."""
