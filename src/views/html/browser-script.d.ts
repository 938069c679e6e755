/** build.js compiles such a file for the browser, and gives the result as text. */
declare module '*?browser' {
  const script: string;
  export default script;
}
