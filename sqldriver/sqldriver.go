// Package sqldriver is the database/sql driver "flowsql", of an engine within the program.
//
//	db, err := sql.Open("flowsql", "")                    // in memory
//	db, err := sql.Open("flowsql", "data?threads=2")      // in the directory data
//	db := sql.OpenDB(sqldriver.Connector(engine, flowsql.ConnOptions{}))
//
// The connections of one sql.DB share an engine, which sql.Open starts and DB.Close ends. Its SQL may touch any file.
// The options are threads and memory_limit, in bytes. A query with EMIT gives rows until its context ends.
package sqldriver

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/flowsql/flowsql"
	"github.com/flowsql/flowsql/connector/file"
)

func init() { sql.Register("flowsql", Driver{}) }

// Driver is the driver.
type Driver struct{}

// Open is refused, since a connection by itself would have an engine of its own. Package sql does not call it.
func (Driver) Open(string) (driver.Conn, error) {
	return nil, errors.New("flowsql: use sql.Open or sql.OpenDB")
}

// OpenConnector starts an engine.
func (Driver) OpenConnector(name string) (driver.Connector, error) {
	dir, query, _ := strings.Cut(name, "?")
	values, err := url.ParseQuery(query)
	if err != nil {
		return nil, fmt.Errorf("flowsql: %w", err)
	}
	options := flowsql.Options{DataDir: dir, Files: file.Anywhere("")}
	for option := range values {
		switch text := values.Get(option); option {
		case "threads":
			options.Threads, err = strconv.Atoi(text)
		case "memory_limit":
			options.MemoryLimit, err = strconv.ParseInt(text, 10, 64)
		default:
			err = errors.New("the options are threads and memory_limit")
		}
		if err != nil {
			return nil, fmt.Errorf("flowsql: option %q: %w", option, err)
		}
	}
	engine, err := flowsql.Open(options)
	if err != nil {
		return nil, err
	}
	return owner{connector{engine, flowsql.ConnOptions{Files: options.Files}}}, nil
}

// Connector returns connections to an engine, which outlasts them.
func Connector(engine *flowsql.Engine, options flowsql.ConnOptions) driver.Connector {
	return connector{engine, options}
}

type connector struct {
	engine  *flowsql.Engine
	options flowsql.ConnOptions
}

func (connector) Driver() driver.Driver { return Driver{} }

func (c connector) Connect(context.Context) (driver.Conn, error) {
	opened, err := c.engine.Connect(c.options)
	if err != nil {
		return nil, err
	}
	return conn{opened}, nil
}

// owner is a connector whose engine ends with its sql.DB.
type owner struct{ connector }

func (o owner) Close() error { return o.engine.Close() }
