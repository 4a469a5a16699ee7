import pytest

PROTOCOLS = pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
