"""How tools reach outside services. Each module's library is slow to load, so import it on use."""
