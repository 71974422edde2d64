"""Running a loop on several threads. Start at `division`."""
