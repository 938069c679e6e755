/** What kAppNav adds to the meaning of an Application, and the keys that the guard removes by default. */

/** kAppNav makes an Application for an object that has this label. */
export const AUTO_CREATE_LABEL = 'kappnav.app.auto-create';
/** On an Application: the other namespaces in which it selects objects. */
export const COMPONENT_NAMESPACES = 'kappnav.component.namespaces';

export const STATUS_RULE = {
  name: 'kappnav',
  keys: ['kappnav.status.value', 'kappnav.status.flyover', 'kappnav.status.flyover.nls'],
};
