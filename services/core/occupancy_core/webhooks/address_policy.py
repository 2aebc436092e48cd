"""Address policy for webhooks. Clients choose the URL, so it must not give access to private networks."""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_network

# Contains every public IPv6 address, and excludes NAT64, IPv4-mapped and multicast addresses.
GLOBAL_UNICAST_NETWORK = ip_network("2000::/3")
# Some Python versions classify these as global. The last two tunnel to arbitrary IPv4 addresses.
SPECIAL_PURPOSE_NETWORKS = [
    ip_network(cidr) for cidr in ("192.0.0.0/24", "192.88.99.0/24", "3fff::/20", "2001::/23", "2002::/16")
]
NETWORK_ALLOWLIST_ADVICE = "The operator can allow its network in OCCUPANCY_WEBHOOK_NETWORKS."


def is_address_allowed(
    address: IPv4Address | IPv6Address, networks: Iterable[IPv4Network | IPv6Network]
) -> bool:
    """Return whether `address` is public or belongs to one of the operator's allowed `networks`."""
    if any(address in network for network in networks):
        return True
    if address.version == 6 and address not in GLOBAL_UNICAST_NETWORK:
        return False
    return (
        address.is_global
        and not address.is_multicast
        and not any(address in network for network in SPECIAL_PURPOSE_NETWORKS)
    )
