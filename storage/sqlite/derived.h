#pragma once

#include "storage/sqlite/database.h"
#include "storage/sqlite/store.h"

/// Writes the tables that are derived from a run, whose columns the caller declares.
namespace weft::store {

/// Changes with the names and types of the columns.
std::int64_t columns_hash(const DerivedTables& tables);

/// The SQL that adds the tables and columns that the store lacks. Empty if it has them all.
std::string missing_columns_sql(Database& database, const DerivedTables& tables);

void insert_rows(Database& database, std::int64_t run_id, const DerivedTable& table);

}  // namespace weft::store
