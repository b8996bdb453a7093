release: pm migrate
web: gunicorn wsgi:app --bind 0.0.0.0:$PORT --workers 2 --threads 4
worker: pm worker
scheduler: pm scheduler
