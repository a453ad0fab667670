version: 2
project_name: jrnl

before:
  hooks:
    - go run -tags manuals ./cmd/jrnl manuals build

builds:
  - main: ./cmd/jrnl
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath, -buildvcs=true]
    ldflags: ["-s -w -X main.releaseVersion={{ .Version }}"]

archives:
  - formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    files:
      - README.md
      - CHANGELOG.md
      - docs/*
      - {src: build/man/*, dst: man, strip_parent: true}
      - {src: build/completions/*, dst: completions, strip_parent: true}
      - testdata/*.*
      - testdata/bank/*
      - testdata/damaged/*
      - testdata/migrations/*

nfpms:
  - formats: [deb, rpm]
    maintainer: The jrnl maintainers
    description: Inspect, verify, keep, replay and deliver NDJSON action journals
    section: admin
    contents:
      - {src: build/man/*, dst: /usr/share/man/man1/}
      - {src: build/completions/jrnl.bash, dst: /usr/share/bash-completion/completions/jrnl}
      - {src: build/completions/jrnl.fish, dst: /usr/share/fish/vendor_completions.d/jrnl.fish}
      - {src: build/completions/jrnl.zsh, dst: /usr/share/zsh/vendor-completions/_jrnl, packager: deb}
      - {src: build/completions/jrnl.zsh, dst: /usr/share/zsh/site-functions/_jrnl, packager: rpm}
      - {src: README.md, dst: /usr/share/doc/jrnl/README.md}
      - {src: docs/*, dst: /usr/share/doc/jrnl/docs/}
      - {src: testdata/*.*, dst: /usr/share/jrnl/testdata/}
      - {src: testdata/bank/*, dst: /usr/share/jrnl/testdata/bank/}
      - {src: testdata/damaged/*, dst: /usr/share/jrnl/testdata/damaged/}
      - {src: testdata/migrations/*, dst: /usr/share/jrnl/testdata/migrations/}

snapshot:
  version_template: "{{ .Version }}-snapshot"

checksum:
  name_template: checksums.txt

changelog:
  disable: true

# The project has no public home to publish to.
release:
  disable: true
