import type { StoreService } from '@hermes/proto';
import { requireRole, type Service } from '@hermes/rpc';
import { diffVersions, splitId } from '@hermes/skill-store';
import { fullId } from './access.js';
import { exportPieces, importBatch } from './backup.js';
import type { StoreServiceOptions } from './options.js';
import { publishSkills } from './publishing.js';
import { changeRelease, listReleases, listVersions, readOwnRecord } from './releases.js';
import { savePiece } from './uploads.js';

export function createStoreService(options: StoreServiceOptions): Service<typeof StoreService> {
  const { store } = options;
  return {
    publishSkills: (request, call) => publishSkills(options, request, call),
    changeRelease: (request, { caller }) => changeRelease(options, request, caller),
    listVersions: ({ id }, { caller }) => listVersions(options, fullId(caller, id), caller),
    listReleases: ({ team }, { caller }) => listReleases(options, team, caller),
    exportStore: (_request, call) => exportPieces(store, call),
    importObjects: ({ objects }, { caller }) => importBatch(options, objects, caller),

    async diffVersions({ id: given, from, to }, { caller }) {
      const id = fullId(caller, given);
      const record = await readOwnRecord(store, caller, id);
      return { patch: await diffVersions(store, { team: splitId(id).team, record, from, to }) };
    },

    async uploadPiece(piece, { caller }) {
      requireRole(caller, 'publisher', 'upload');
      await savePiece(store, caller, piece);
      return {};
    },
  };
}
