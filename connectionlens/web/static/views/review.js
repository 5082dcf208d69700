// The heading shared by the review pages.

import { renderHeading, renderTabs } from "../lib/widgets.js";

const TABS = { "/review": "Likely duplicates", "/review/nulls": "Nulls", "/review/log": "Decisions" };

export const renderReviewHeading = (description) => renderHeading("Review", description, renderTabs("Review", TABS));
