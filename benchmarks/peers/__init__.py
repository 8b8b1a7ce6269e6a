"""The other contenders. Each is a program that takes the path of a job file, and runs until it is killed."""
