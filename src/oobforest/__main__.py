from oobforest.cli.main import app

app(prog_name="oobforest")
