package main

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"go.temporal.io/server/common/log"
	schemas "go.temporal.io/server/schema"
	postgresschema "go.temporal.io/server/schema/postgresql/v12"
	"go.temporal.io/server/tools/common/schema"
	sqltool "go.temporal.io/server/tools/sql"
	"golang.org/x/sync/errgroup"
)

// migrate brings both of Temporal's databases to the schema of the linked server.
func migrate(cfg settings, logger log.Logger) error {
	var group errgroup.Group
	for _, store := range []struct{ database, schemaName, version string }{
		{cfg.Database, "postgresql/v12/temporal", postgresschema.Version},
		{cfg.VisibilityDatabase, "postgresql/v12/visibility", postgresschema.VisibilityVersion},
	} {
		group.Go(func() error {
			conn, err := sqltool.NewConnection(sqlConfig(cfg, store.database, 1), logger)
			if err == nil {
				defer conn.Close()
				err = migrateStore(conn, store.schemaName, store.version, logger)
			}
			if err != nil {
				return fmt.Errorf("set up the database %s: %w", store.database, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// migrateStore can be interrupted at any point and run again.
func migrateStore(conn *sqltool.Connection, schemaName, version string, logger log.Logger) error {
	tables, err := conn.ListTables()
	if err != nil {
		return err
	}
	if len(tables) == 0 {
		// The latest schema in one transaction is much faster than each version in turn.
		statements, err := fs.ReadFile(schemas.Assets(), path.Join(schemaName, "schema.sql"))
		if err != nil {
			return err
		}
		if err := conn.Exec(string(statements)); err != nil {
			return err
		}
	}
	if err := conn.CreateSchemaVersionTables(); err != nil {
		return err
	}
	if _, err := conn.ReadSchemaVersion(); errors.Is(err, sql.ErrNoRows) {
		return schema.NewSetupSchemaTask(conn, &schema.SetupConfig{InitialVersion: version}, logger).Run()
	}
	return schema.NewUpdateSchemaTask(conn, &schema.UpdateConfig{SchemaName: schemaName}, logger).Run()
}
