"""The state in PostgreSQL, which several services share. Importing what is in here needs psycopg."""
