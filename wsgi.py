from pm.app import create_app

app = create_app()
