import gc
import os
from importlib import import_module

from django.conf import settings
from django.core.wsgi import get_wsgi_application

from matinee.operations.config import reverse_proxy

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "matinee.settings")

application = reverse_proxy.trust_forwarded_headers(
    get_wsgi_application(), settings.TRUSTED_PROXIES
)

# Importing the views before the server forks lets its workers share that memory.
import_module("matinee.urls")
gc.freeze()  # otherwise each worker's garbage collector would trigger copy-on-write
