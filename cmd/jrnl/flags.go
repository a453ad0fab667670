package main

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"jrnl/internal/filter"
	"jrnl/internal/render"
)

// A choice is a flag that takes one of a few words.
type choice struct {
	value   string
	options []string
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return "WORD" }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.options, value) {
		return fmt.Errorf("choose from %s", strings.Join(c.options, ", "))
	}
	c.value = value
	return nil
}

// A size is a flag that takes a number of bytes.
type size int64

var sizeRE = regexp.MustCompile(`(?i)^(\d+(?:\.\d+)?) ?(?:([kmgt])(i?))?b?$`)

func (s *size) String() string { return strconv.FormatInt(int64(*s), 10) }
func (s *size) Type() string   { return "SIZE" }

func (s *size) Set(value string) error {
	m := sizeRE.FindStringSubmatch(strings.ToLower(value))
	if m == nil {
		return errors.New("write a size such as 500kB, 100MB or 2GiB")
	}
	n, err := strconv.ParseFloat(m[1], 64)
	base := map[string]float64{"": 1000, "i": 1024}[m[3]]
	if m[2] != "" {
		n *= math.Pow(base, float64(1+strings.Index("kmgt", m[2])))
	}
	if err != nil || n < 1 || n > 1<<60 {
		return errors.New("the size is out of range")
	}
	*s = size(n)
	return nil
}

// An age is a flag that takes a length of time.
type age time.Duration

func (a *age) Type() string { return "AGE" }

func (a *age) String() string {
	if *a == 0 {
		return "0"
	}
	return time.Duration(*a).String()
}

func (a *age) Set(value string) error {
	d, err := filter.ParseAge(value)
	*a = age(d)
	return err
}

// A count is a flag that takes a number from 0 up. Unlike pflag's, it reads 010 as ten.
type count int

func (c *count) String() string { return strconv.Itoa(int(*c)) }
func (c *count) Type() string   { return "N" }

func (c *count) Set(value string) error {
	n, err := strconv.Atoi(value)
	if err != nil || n < 0 || value[0] == '+' {
		return errors.New("write a whole number from 0 up")
	}
	*c = count(n)
	return nil
}

// addFormat gives a command --format, with more formats than text and json.
func addFormat(cmd *cobra.Command, more ...string) {
	options := append([]string{"text", "json"}, more...)
	cmd.Flags().Var(&choice{options: options}, "format", "print as "+strings.Join(options, ", "))
}

// finish gives every command --format, and completes the flags that take a word.
func finish(cmd *cobra.Command) {
	if cmd.Runnable() && cmd.Flags().Lookup("format") == nil {
		addFormat(cmd)
	}
	cmd.Flags().SortFlags = false
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if c, ok := f.Value.(*choice); ok {
			cobra.CheckErr(cmd.RegisterFlagCompletionFunc(f.Name, cobra.FixedCompletions(c.options, cobra.ShellCompDirectiveNoFileComp)))
		}
	})
	for _, sub := range cmd.Commands() {
		finish(sub)
	}
}

// chooseFormat settles --json and --format. a.format stays empty if neither was given.
func (a *app) chooseFormat(cmd *cobra.Command) error {
	if f := cmd.Flags().Lookup("format"); f != nil {
		a.format = f.Value.String()
	}
	if a.json && a.format != "" && a.format != "json" {
		return fmt.Errorf("--json and --format %s ask for different things", a.format)
	}
	if a.json = a.json || a.format == "json"; a.json {
		a.format = "json"
	}
	return nil
}

// report prints a result as JSON, or else as the text that the function lays out.
func (a *app) report(result any, text func(*render.Page)) error {
	a.StopProgress()
	if a.json {
		return a.Out.JSON(result)
	}
	page := a.Out.Page()
	text(page)
	return page.Flush()
}
