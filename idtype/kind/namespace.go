package kind

// NamespaceDNS is RFC 9562's namespace for domain names.
func NamespaceDNS() [16]byte { return namespace(0x10) }

// NamespaceURL is RFC 9562's namespace for URLs.
func NamespaceURL() [16]byte { return namespace(0x11) }

// NamespaceOID is RFC 9562's namespace for ISO object identifiers.
func NamespaceOID() [16]byte { return namespace(0x12) }

// NamespaceX500 is RFC 9562's namespace for X.500 distinguished names.
func NamespaceX500() [16]byte { return namespace(0x14) }

// namespace returns 6ba7b8NN-9dad-11d1-80b4-00c04fd430c8.
func namespace(n byte) [16]byte {
	return [16]byte{0x6b, 0xa7, 0xb8, n, 0x9d, 0xad, 0x11, 0xd1, 0x80, 0xb4, 0x00, 0xc0, 0x4f, 0xd4, 0x30, 0xc8}
}
