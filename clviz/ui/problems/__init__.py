"""Whether it is right: the verdict, the findings and Check."""
