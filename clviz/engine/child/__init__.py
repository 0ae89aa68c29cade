"""Code that runs only inside the child process."""
