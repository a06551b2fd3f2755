"""A WSGI application that spends its time in a C extension, and under a lock of that."""
import tally


def price_basket():
    return tally.add_up(10_000)


def application(environ, start_response):
    start_response("200 OK", [("Content-Type", "text/plain")])
    return [str(price_basket()).encode()]
