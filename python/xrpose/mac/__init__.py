"""A cell: a station that schedules many headsets, each with a radio of its own."""
