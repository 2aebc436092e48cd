"""Unit tests of the webhook address policy. No test opens a socket."""

from ipaddress import ip_address, ip_network

import pytest

from occupancy_core.webhooks.address_policy import is_address_allowed

NON_PUBLIC_ADDRESSES = [
    *(
        "127.0.0.1",
        "0.0.0.0",
        "10.1.2.3",
        "172.16.0.1",
        "192.168.1.1",
        "169.254.0.1",
        "100.64.0.1",
        "192.0.0.8",
    ),
    *("224.0.0.1", "255.255.255.255", "::1", "::", "fe80::1", "fd00::1", "ff0e::1"),
    *("::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::", "2001::a00:1"),
]


@pytest.mark.parametrize("address", NON_PUBLIC_ADDRESSES)
def test_non_public_address_requires_allowlist(address):
    assert not is_address_allowed(ip_address(address), [ip_network("10.9.0.0/16")])
    assert is_address_allowed(ip_address(address), [ip_network(address)])


@pytest.mark.parametrize("address", ["100.128.0.1", "172.32.0.1", "2400::1"])
def test_public_address_is_allowed(address):
    assert is_address_allowed(ip_address(address), [])
