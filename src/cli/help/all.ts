import type { Command } from 'commander';
import type { Host } from '../../host/host.ts';
import type { Act } from '../flags.ts';
import { addEditCommands } from './edit-sync-login.ts';
import { addInspectionCommands } from './list-doctor-migrate.ts';
import { addOtherCommands } from './secret-pack-self.ts';
import { addAddCommand, addSetupCommand } from './setup-add.ts';
import { addToolCommands } from './tools-call-logs.ts';
import { addUpdateCommands } from './update-remove-undo.ts';

/** Declares every command, in the order of the shell completions. */
export function addAllCommands(program: Command, act: Act, host: Host): void {
  addSetupCommand(program, act);
  addAddCommand(program, act);
  addUpdateCommands(program, act);
  addEditCommands(program, act);
  addInspectionCommands(program, act);
  addToolCommands(program, act);
  addOtherCommands(program, act, host);
}
