"""Watches over the scheduler: its health, its alerts, its funds, and jobs that are about to be saved."""
