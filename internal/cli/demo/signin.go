package demo

import (
	"net/http/httputil"

	"gaterelay/internal/config"
	"gaterelay/internal/server"
)

const identityHeader = "X-Forwarded-Email"

// requireSignIn has the relay, once it starts, take decisions from these people alone. Its links
// go to the URL that it returns, where the reader is the first of them.
func (d *demo) requireSignIn(approvers ...string) (string, error) {
	address, err := d.signInAs(approvers[0])
	d.cfg.PublicURL = address
	d.cfg.IdentityHeader = identityHeader
	d.cfg.TrustedProxies = []string{"127.0.0.1"}
	d.cfg.Approvers = config.ApproverList{Names: approvers}
	return address, err
}

// signInAs stands in for an authenticating proxy: whoever opens the URL that it returns
// is that person to the relay. It listens on loopback, until the demo closes.
func (d *demo) signInAs(email string) (string, error) {
	listener, address, err := d.listen()
	if err != nil {
		return "", err
	}
	proxy := &httputil.ReverseProxy{Transport: d.http.Transport, Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = "http", d.listener.Addr().String()
		r.Out.Header.Set(identityHeader, email)
	}}
	go func() { _ = server.NewHTTPServer(proxy, nil, 0, silent).Serve(listener) }()
	return address, nil
}
