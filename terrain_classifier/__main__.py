from terrain_classifier.cli.main import main

main(prog_name="terrain-classifier")
