"""Serves moto on loopback, one request at a time: its transactions are not safe across threads."""

import logging

from moto.awslambda import models as functions
from moto.awslambda_simple.models import lambda_simple_backends
from moto.core.config import default_user_config
from moto.core.serialize import ResponseSerializer
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

default_user_config["lambda"] = {"use_docker": False}
# Without this, CloudFormation makes its functions where the Lambda API does not look.
functions.lambda_backends = lambda_simple_backends
# A trigger would hand each message to a function that does nothing, and delete it. The tests deliver them instead.
functions.EventSourceMapping.cloudformation_type = staticmethod(lambda: "Skipped")

# moto keeps binary as base64 text, and a stream's reply would encode that again.
encode = ResponseSerializer._base64
ResponseSerializer._base64 = lambda self, value: value if isinstance(value, str) else encode(self, value)

logging.getLogger("werkzeug").setLevel(logging.ERROR)
server = make_server("127.0.0.1", 0, DomainDispatcherApplication(create_backend_app), threaded=False)
print(server.server_port, flush=True)
server.serve_forever()
