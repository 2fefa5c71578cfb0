"""The service's web server.

application   puts these together                 address       where it listens, and what it is called
access        tokens, sessions and sign-in codes  guard         what every request must get past
signing_in    the routes for those                connections   takes connections, within bounds
http_api      requests over HTTP                  sockets       the dashboard's WebSocket
exchange      reading bodies, and refusing        answers       answers as JSON, with their sentences
listing       a job, as scripts get it            watching      /healthz and /metrics
"""
