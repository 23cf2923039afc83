package wire

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
)

// withoutAddresses takes hosts and addresses out of an error of the network or of TLS. Such errors reach users who
// may not see nodes. Callers add the node's id, which can be masked for them.
func withoutAddresses(err error) error {
	if refused, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return certificateError(refused.Err)
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		if lookup.IsNotFound {
			return errors.New("its host name is not known")
		}
		return errors.New("its host name could not be looked up")
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		return &net.OpError{Op: failed.Op, Net: failed.Net, Err: failed.Err}
	}
	return err
}

func certificateError(cause error) error {
	invalid, isInvalid := errors.AsType[x509.CertificateInvalidError](cause)
	switch {
	case errors.As(cause, new(x509.UnknownAuthorityError)):
		return errors.New("it shows a certificate signed by unknown authority: see --tls-ca")
	case errors.As(cause, new(x509.HostnameError)):
		return errors.New("its certificate does not name the host of its --advertise address")
	case isInvalid && invalid.Reason == x509.Expired:
		return errors.New("its certificate has expired, or is not valid yet")
	}
	return errors.New("its certificate is not valid for a server")
}
