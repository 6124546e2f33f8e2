"""A file on a local server that implements RFC 9110's validators and ranges."""

import io

from werkzeug.utils import send_file

from catalog.sources import http_client

CUT_OFF_OFFSET = 2 * http_client.CHUNK_BYTES


class FileHost:
    """Serves `content` at `path`, and cuts off the next `cut_off_count` responses."""

    def __init__(self, server, path, content):
        self.server = server
        self.content = content
        self.validators = {"etag": "first"}
        self.cut_off_count = 0
        self.error_response = None
        server.expect_request(path).respond_with_handler(self.handle_request)

    def handle_request(self, request):
        if self.error_response:
            return self.error_response
        response = send_file(
            io.BytesIO(self.content), request.environ, "application/octet-stream", **self.validators
        )
        if self.cut_off_count:
            self.cut_off_count -= 1
            response.response = [b"".join(response.response)[:CUT_OFF_OFFSET]]
        return response

    def list_statuses(self):
        return [response.status_code for _, response in self.server.log]
