/******/ (() => { // webpackBootstrap
/******/ 	"use strict";

;// external "node:child_process"
const external_node_child_process_namespaceObject = require("node:child_process");
;// ./src/app.js


process.dlopen('./native/addon.node');
WebAssembly.instantiateStreaming(fetch('./pkg.wasm'));
(0,external_node_child_process_namespaceObject.execFile)('git', ['rev-parse', 'HEAD'], (error, commit) => console.log(error ?? commit));

/******/ })()
;
//# sourceMappingURL=main.js.map