from flowbrake.cli import main

main(prog_name="flowbrake")
