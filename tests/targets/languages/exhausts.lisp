;;; Waits in the handler of a request for more memory than there is.
(defun greedy (size) (list (make-array (the fixnum size))))
(defun outer (size) (list (greedy size)))

(handler-bind ((storage-condition (lambda (condition)
                                    (declare (ignore condition))
                                    (write-line "ready")
                                    (finish-output)
                                    (sleep 1000))))
  (outer (sb-ext:dynamic-space-size)))
