/*
 * guard.c
 *		Runs a check as the table's owner, and keeps keys out of what the client is told.
 *
 * Errors are reworded and raised again, never swallowed.  That would take a
 * subtransaction, and inside one a conflict with recovery ends the session.
 */
#include "postgres.h"

#include <ctype.h>

#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/rel.h"

#include "index.h"
#include "table.h"
#include "verify/guard.h"

static Relation blamed_relation;
static BlockNumber blamed_block;

static emit_log_hook_type outer_log_hook;

void
leafwatch_begin_blame(Relation rel, BlockNumber block)
{
	blamed_relation = rel;
	blamed_block = block;
}

void
leafwatch_end_blame(void)
{
	blamed_relation = NULL;
}

void
leafwatch_report_page(Relation rel, BlockNumber block, const char *detail)
{
	if (rel->rd_rel->relkind == RELKIND_INDEX)
		leafwatch_report_damage(rel, block, detail);
	leafwatch_report_table_damage(rel, block, detail);
}

/*
 * client_min_messages alone would not do: INFO ignores it, and a function can
 * set it back.  What the server says of a page that it cannot read is logged.
 */
static void
withhold_message(ErrorData *message)
{
	message->context = NULL;
	if (message->elevel < ERROR)
	{
		message->output_to_client = false;
		message->output_to_server = blamed_relation != NULL && message->elevel >= LOG;
	}
	if (message->output_to_server && outer_log_hook != NULL)
		outer_log_hook(message);
}

/* The first number that is not part of a file's path. */
static BlockNumber
first_number(const char *text)
{
	for (const char *at = text; at != NULL && *at != '\0'; at++)
	{
		if (isdigit((unsigned char) *at) && (at == text || at[-1] == ' '))
			return strtoul(at, NULL, 10);
	}
	return InvalidBlockNumber;
}

/* A stream reads ahead, so only the error knows its block.  If several failed at once, the detail has the first. */
static BlockNumber
damaged_block(const ErrorData *error)
{
	int			code = error->sqlerrcode;

	if (blamed_relation == NULL)
		return InvalidBlockNumber;
	if (BlockNumberIsValid(blamed_block))
		return ERRCODE_TO_CATEGORY(code) == ERRCODE_INTERNAL_ERROR || ERRCODE_TO_CATEGORY(code) == ERRCODE_SYSTEM_ERROR ?
			blamed_block : InvalidBlockNumber;
	if (code != ERRCODE_DATA_CORRUPTED && code != ERRCODE_IO_ERROR)
		return InvalidBlockNumber;
	return BlockNumberIsValid(first_number(error->detail)) ? first_number(error->detail) : first_number(error->message);
}

/* Told by where it was raised, since a function can give its error any SQLSTATE. */
static bool
has_fixed_words(const ErrorData *error)
{
	static const char *const sources[] = {"leafwatch_", "ProcessInterrupts", "ProcessRecoveryConflictInterrupt"};

	for (int at = 0; at < lengthof(sources) && error->funcname != NULL; at++)
	{
		if (strncmp(error->funcname, sources[at], strlen(sources[at])) == 0)
			return true;
	}
	return false;
}

static void
raise_without_keys(Relation index, const ErrorData *error)
{
	Relation	rel = blamed_relation;
	BlockNumber block = damaged_block(error);

	leafwatch_end_blame();
	if (has_fixed_words(error))
		ereport(ERROR,
				errcode(error->sqlerrcode),
				errmsg_internal("%s", error->message),
				error->detail ? errdetail_internal("%s", error->detail) : 0,
				error->hint ? errhint("%s", error->hint) : 0);
	if (BlockNumberIsValid(block))
		leafwatch_report_page(rel, block, BlockNumberIsValid(blamed_block) ?
							  "A value or a transaction ID on it cannot be read." :
							  "It cannot be read, or fails the check of its header or checksum.");
	ereport(ERROR,
			errcode(error->sqlerrcode),
			errmsg("the check of index \"%s\" failed with SQLSTATE %s",
				   RelationGetRelationName(index), unpack_sql_state(error->sqlerrcode)),
			errdetail("The error's own text is withheld, since it could hold a key."),
			errhint("The index's functions run as the table's owner, with only pg_catalog on the search path."));
}

static void
run_quietly(Relation index, void (*work) (void *), void *argument)
{
	MemoryContext memory = CurrentMemoryContext;
	emit_log_hook_type log_hook = emit_log_hook;

	if (log_hook != withhold_message)
		outer_log_hook = log_hook;
	emit_log_hook = withhold_message;
	PG_TRY();
	{
		work(argument);
	}
	PG_CATCH();
	{
		ErrorData  *error;

		emit_log_hook = log_hook;
		MemoryContextSwitchTo(memory);
		error = CopyErrorData();
		FlushErrorState();
		raise_without_keys(index, error);
	}
	PG_END_TRY();
	emit_log_hook = log_hook;
}

static void
set_for_check(const char *name, const char *value)
{
	set_config_option(name, value, PGC_SUSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

/* After an error, the transaction's abort restores the user and the settings. */
void
leafwatch_run_guarded(Relation index, Relation table, void (*work) (void *), void *argument)
{
	Oid			caller;
	int			security;
	int			nest_level;

	GetUserIdAndSecContext(&caller, &security);
	SetUserIdAndSecContext(table->rd_rel->relowner, security | SECURITY_RESTRICTED_OPERATION);
	nest_level = NewGUCNestLevel();
	set_for_check("search_path", "pg_catalog, pg_temp");
	set_for_check("zero_damaged_pages", "off");
	set_for_check("ignore_checksum_failure", "off");

	/* The hook is called only for messages that are to be logged. */
	set_for_check("client_min_messages", "error");
	set_for_check("log_min_messages", "debug1");

	run_quietly(index, work, argument);

	AtEOXact_GUC(false, nest_level);
	SetUserIdAndSecContext(caller, security);
}
