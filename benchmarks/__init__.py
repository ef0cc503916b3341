"""pgdet timed beside what users could put together from public parts."""
