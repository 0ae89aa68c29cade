"""The frame of the window, and the services that its parts share."""
