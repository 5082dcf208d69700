// URL encoding of a selected entity as `id:ID NAME`, so that its name can be displayed without a request.

import { truncateText } from "./text.js";

const ENTITY_TERM_PATTERN = /^(id:\S+) (.*)$/s;
const MAX_NAME_LENGTH = 120;

export const encodeEntityTerm = (id, name) => `id:${id} ${truncateText(name, MAX_NAME_LENGTH)}`;

export const getTermLabel = (term) => ENTITY_TERM_PATTERN.exec(term)?.[2] ?? term;

/** Return the form of `term` that the API accepts: `id:ID`, or the typed text. */
export const getTermValue = (term) => ENTITY_TERM_PATTERN.exec(term)?.[1] ?? term;
