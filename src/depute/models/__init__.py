"""Model adapters behind one protocol, with retry and fallback above them."""
