import * as money from "@shop/core/money"; export const none = money.total([]);
