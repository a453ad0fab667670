package main

import (
	"github.com/spf13/cobra"

	"jrnl/internal/render"
	"jrnl/internal/serve"
)

func (a *app) serve() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve DIR",
		Short: "Collect journals over HTTP",
		Long: `Run a collector: GET /up, POST /journals/NAME and GET /journals/NAME. A body is
stored whole or not at all, and answered only once it is on disk. A repeated key
is never stored again. Off loopback it needs tokens and TLS.`,
		Example: `  jrnl serve /srv/journals
  jrnl serve /srv/journals --listen :7070 --tokens tokens.yaml --tls-cert cert.pem --tls-key key.pem`,
		Args: cobra.ExactArgs(1),
	}
	opts, c := serve.Options{MaxBody: 32 << 20}, &change{}
	var tokens string
	flags := cmd.Flags()
	flags.StringVar(&opts.Listen, "listen", "127.0.0.1:7070", "listen at this `ADDRESS`")
	flags.StringVar(&tokens, "tokens", "", "admit the users in this `FILE`, which maps each token's SHA-256 to a name")
	flags.StringVar(&opts.TLSCert, "tls-cert", "", "serve TLS with this certificate `FILE`")
	flags.StringVar(&opts.TLSKey, "tls-key", "", "and this key `FILE`")
	flags.Var((*size)(&opts.MaxBody), "max-body", "refuse a body larger than this, once decompressed")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	c.writing(a, cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) (err error) {
		if tokens != "" {
			if opts.Tokens, err = serve.LoadTokens(tokens); err != nil {
				return err
			}
		}
		c.prepare("", 0)
		opts.Dir, opts.Keeper, opts.Warn = args[0], &c.keeper, a.warn
		opts.Listening = func(url string) error {
			text := func(p *render.Page) { p.Line(render.Plain("listening on %s", url)) }
			return a.report(map[string]string{"listening": url}, text)
		}
		ctx, stop := a.untilInterrupted()
		defer stop()
		serve.LimitGarbage()
		return serve.Run(ctx, opts)
	}
	return cmd
}
